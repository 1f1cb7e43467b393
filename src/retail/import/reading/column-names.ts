// The usual names of each column, in English, Persian and Vietnamese. They match as `simplify` leaves them.
// A name in an earlier group wins over one in a later group. Two in the same group are ambiguous.

import { simplify } from '../../text.js'
import type { ImportKind } from '../options.js'

export const STOCK_ROLES = [
  'sku',
  'quantity',
  'branch',
  'date',
  'time',
  'receipt',
  'till',
  'id',
  'source',
] as const
export const PRODUCT_ROLES = ['sku', 'name', 'unit', 'reorder'] as const

export type Role = (typeof STOCK_ROLES | typeof PRODUCT_ROLES)[number]

/** One group, from a list for each language. */
const group = (...lists: string[]): string[] => lists.flatMap((list) => list.split(',')).map(simplify)

const NAMES: Record<Exclude<Role, 'quantity'>, string[][]> = {
  sku: [
    group(
      'sku, stock code, product id, product code, item code, item id, item no, item number, article no',
      'کد کالا, کد محصول, شناسه کالا, شناسه محصول',
      'mã hàng, mã hàng hóa, mã sản phẩm, mã sp, mã sku, mã vật tư',
    ),
    group('barcode, ean, upc, gtin, plu, code', 'بارکد, کد', 'mã vạch, mã'),
    group('product, item, article', 'کالا, محصول', 'sản phẩm, mặt hàng, hàng hóa'),
  ],
  branch: [
    group(
      'branch code, branch id, store code, store id, store no, shop id, location id, location code',
      'کد شعبه, کد فروشگاه',
      'mã chi nhánh, mã cn, mã cửa hàng',
    ),
    group('branch, store, shop', 'شعبه, فروشگاه', 'chi nhánh, cửa hàng'),
    group('location, warehouse', 'کد انبار', 'mã kho'),
    group('انبار', 'kho'),
  ],
  date: [
    group(
      'date, invoice date, transaction date, sale date, receipt date, count date',
      'تاریخ, تاریخ فروش, تاریخ فاکتور, تاریخ رسید, تاریخ شمارش',
      'ngày, ngày bán, ngày hóa đơn, ngày giao dịch, ngày nhập, ngày kiểm kê',
    ),
  ],
  time: [
    group(
      'time, timestamp, date time, transaction timestamp, transaction time, invoice time, sale time, sold at, counted at',
      'ساعت, زمان, تاریخ و ساعت, تاریخ و زمان, ساعت فروش, زمان فروش',
      'giờ, thời gian, ngày giờ, giờ bán, thời gian bán, thời điểm',
    ),
  ],
  receipt: [
    group(
      'receipt, receipt no, receipt id, receipt number',
      'رسید, شماره رسید',
      'số phiếu, mã phiếu, số biên lai',
    ),
    group(
      'invoice, invoice no, invoice id, invoice number, basket id, transaction id, ticket no',
      'فاکتور, شماره فاکتور',
      'hóa đơn, số hóa đơn, mã hóa đơn, số hđ, mã giao dịch',
    ),
  ],
  till: [
    group(
      'till, till no, till id, register, register no, register id, terminal, terminal id',
      'صندوق, شماره صندوق',
      'quầy, số quầy, máy tính tiền',
    ),
  ],
  id: [group('event id', 'شناسه رویداد', 'mã sự kiện'), group('id, line id', 'شناسه')],
  source: [group('event source'), group('source')],
  name: [
    group(
      'name, product name, item name',
      'نام, نام کالا, نام محصول',
      'tên, tên hàng, tên hàng hóa, tên sản phẩm, tên sp',
    ),
    group('description, title', 'شرح, شرح کالا', 'mô tả'),
    group('product, item, article', 'کالا, محصول', 'sản phẩm, mặt hàng, hàng hóa'),
  ],
  unit: [group('unit, uom, unit of measure', 'واحد, واحد شمارش, واحد کالا', 'đơn vị, đơn vị tính, đvt')],
  reorder: [
    group(
      'reorder, reorder level, reorder point',
      'نقطه سفارش, حد سفارش',
      'mức đặt hàng, mức đặt hàng lại, điểm đặt hàng',
    ),
    group('min stock, minimum stock', 'حداقل موجودی', 'tồn tối thiểu, tồn kho tối thiểu, tồn nhỏ nhất'),
  ],
}

const QUANTITY = 'quantity, qty, تعداد, مقدار, số lượng, sl'

/** A report can hold several quantities, such as Sold beside On Hand, so the name must suit the kind. */
const QUANTITY_NAMES: Record<ImportKind, string[][]> = {
  sales: [
    group(
      QUANTITY,
      'sold, units sold, quantity sold, qty sold, sold qty',
      'تعداد فروش, مقدار فروش',
      'số lượng bán, sl bán',
    ),
    group('units'),
  ],
  receipts: [
    group(
      QUANTITY,
      'received, quantity received, qty received, received qty',
      'تعداد دریافتی, مقدار وارده, وارده',
      'số lượng nhập, sl nhập',
    ),
    group('units'),
  ],
  movements: [group(QUANTITY, 'delta, change', 'تغییر', 'thay đổi'), group('units')],
  counts: [
    group(
      QUANTITY,
      'count, counted, counted qty, counted quantity, qty counted, physical count, physical, actual, actual qty',
      'شمارش, تعداد شمارش, شمارش شده, موجودی واقعی',
      'số lượng thực tế, sl thực tế, tồn thực tế, thực tế, kiểm kê',
    ),
    group('units'),
  ],
  products: [],
}

/** Beside a column of an unknown name, which may be what was counted, these could be the book figure. */
const LEVEL_NAMES = group('on hand, stock, in stock', 'موجودی', 'tồn kho, số lượng tồn')
const KNOWN_NAMES = new Set([
  ...Object.values(NAMES).flat(2),
  ...LEVEL_NAMES,
  ...group('no', 'ردیف', 'stt'),
  '',
])

/** `headings` are the file's, simplified. */
export function namesOf(role: Role, kind: ImportKind, headings: readonly string[]): string[][] {
  if (role !== 'quantity') return NAMES[role]
  const onlyLevels = kind === 'counts' && headings.every((name) => KNOWN_NAMES.has(name))
  return onlyLevels ? [LEVEL_NAMES] : QUANTITY_NAMES[kind]
}
