const GOODS = [
  'Assam tea',
  'Basmati rice',
  'چای سیاه لاهیجان',
  'Olive oil',
  'Cà phê rang xay',
  'Red lentils',
  'Oat biscuits',
  'پسته اکبری',
  'Wildflower honey',
  'Nước mắm Phú Quốc',
  'Sea salt',
  'Dried apricots',
  'Dark chocolate',
]
const GRAMS = [100, 250, 400, 500, 750]

/** What the head office says of the SKU with this number. */
export function productOf(number: number): { name: string; unit: string; reorderLevel: number } {
  const goods = GOODS[number % GOODS.length] as string
  const grams = GRAMS[number % GRAMS.length] as number
  const size = /\p{Script=Arabic}/u.test(goods) ? `${grams.toLocaleString('fa')} گرم` : `${grams} g`
  return { name: `${goods} ${size}`, unit: 'pack', reorderLevel: number % 4 === 0 ? 100 : 60 }
}
