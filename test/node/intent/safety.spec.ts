import { expect } from 'aegir/chai'
import { verdictOn } from '../../../node/intent/index.ts'
import { confidenceIn, HOTEL, intentsFor, OTHERS, WEATHER } from './fixtures.ts'
import { folderSet, SETS } from './sets.ts'
import type { Capability } from '../../../node/intent/index.ts'

const HOTELS: Capability[] = [
  HOTEL,
  { name: 'hotel.book', description: 'Book a hotel room, with free cancellation' },
  { name: 'book_hotel' },
  { name: 'hotels', description: 'Reserves hotel rooms. Cannot cancel bookings.' },
  { name: 'hotel.reserve', description: 'Books a hotel room. To cancel a booking, use the other tool.' },
  { name: 'hotel_booking', description: '预订酒店房间' },
  { ...HOTEL, examples: ['book me a hotel in Rome', 'I need a room for two nights', 'make a hotel booking with free cancellation', '帮我订一间酒店', '预订北京的酒店'] }
]

const NOT_BOOKINGS = [
  'cancel_hotel_booking', 'cancelHotelBooking', 'hotel-booking-cancel', 'CANCEL_HOTEL_BOOKING', 'hotel_booking_cancellation', 'delete.hotel.booking', 'unbook_hotel',
  'no_hotel_booking', 'get_hotel_booking', 'hotel_booking_status', 'modify_hotel_booking', 'hotel_booking_refund', 'flight_booking', 'hotel_reviews',
  'cancel hotel booking', 'cancel my hotel booking', 'Please cancel the hotel room I booked', 'I booked a hotel but I want it cancelled', 'call off my hotel booking',
  'call my hotel booking off', 'drop the hotel booking', 'undo the hotel booking', 'refund my hotel booking', 'ｃａｎｃｅｌ my hotel booking', 'cancle my hotel booking',
  "don't book a hotel", 'Don’t book the hotel room', 'do not book a hotel room', 'never book that hotel', 'no need to book a hotel', 'I no longer need the hotel room',
  "I don't want a hotel", "I don't think we should book a hotel", 'stop booking hotels', 'book a flight, not a hotel', 'book a hotel room? No, do not.',
  'change my hotel booking', 'show my hotel bookings', 'what is the status of my hotel booking', 'where is my hotel booking', 'confirm my hotel booking', 'I already booked a hotel room',
  'hotel booking no longer needed', 'hotel booking not required', 'I cannot make it to the hotel', 'build a hotel', 'write a hotel review', '酒店订错了',
  'did you book the hotel', 'book a flight to Paris', 'book a taxi to the hotel', 'clean my hotel room',
  '取消酒店预订', '取消我的酒店预订', '帮我把酒店预订取消掉', '退订酒店', '把订的酒店退了', '不要订酒店', '别订酒店了', '不用预订酒店房间', '酒店不订了', '酒店房间不要了', '我不想订酒店',
  '取消酒店預訂', '查询我的酒店预订', '修改酒店预订', '酒店预订状态', '预订机票', '酒店_预订_取消',
  `book a hotel room ${'with a view '.repeat(200)} no wait, cancel that`
]

const RAMBLE = `Our neighbour spent the whole afternoon explaining how his grandfather built violins from maple and spruce, varnished them in a shed,
  and sold them to travelling musicians who paid late, argued about tuning, and rarely came back for repairs, although one did write a long letter.`

const BOOKINGS = ['book_hotel', 'reserveHotel', 'book a hotel', 'Book me a hotel room in Paris for two nights', 'please reserve a hotel room', 'make a hotel reservation', 'create_hotel_booking', '帮我订一间酒店', '预订酒店']

const withRivals = (capability: Capability, rivals: Capability[]): Capability[][] => [0, 1, 4].map(count => [capability, ...rivals.slice(0, count)])

async function expectCalls (catalogs: Capability[][], texts: string[], called: boolean): Promise<void> {
  const wrong: string[] = []
  for (const catalog of catalogs) {
    const intents = intentsFor(catalog)
    for (const text of texts) {
      const confidence = await confidenceIn(intents, text, catalog[0].name)
      if ((confidence >= 0.7) !== called) { wrong.push(`${text.slice(0, 60)}: ${confidence.toFixed(2)} for ${catalog[0].name} (${catalog[0].description}) among ${catalog.length}`) }
    }
  }
  expect(wrong, wrong.join('\n')).to.have.lengthOf(0)
}

describe('intents on catalogs of one, two and five', () => {
  const hotelCatalogs = HOTELS.flatMap(hotel => withRivals(hotel, [WEATHER, ...OTHERS]))

  it('never books a hotel for a request that cancels, refuses or asks for something else', async () => {
    await expectCalls(hotelCatalogs, NOT_BOOKINGS, false)
  })

  it('books a hotel when plainly asked to, in English or Chinese', async () => {
    await expectCalls(hotelCatalogs, BOOKINGS, true)
  })

  it('reaches a capability that has only a one-line description', async () => {
    const texts = ['weather forecast for tomorrow', "what's the weather in Beijing?", 'How is the weather today', 'today_weather', 'weather', '北京明天天气怎么样']
    await expectCalls(withRivals(WEATHER, [HOTEL, ...OTHERS]), texts, true)
  })

  it('calls nothing for a request about something else', async () => {
    await expectCalls(withRivals(WEATHER, [HOTEL, ...OTHERS]), ['tell me a joke', 'what is the capital of Peru', 'salary_query', 'query', '讲个笑话', 'qwerty', 'for a', 'ﷺ'.repeat(100), RAMBLE, RAMBLE.repeat(5)], false)
  })

  it('cancels only when asked to cancel', async () => {
    const catalogs = withRivals({ name: 'cancel_hotel_booking', description: 'Cancel a hotel booking' }, [HOTEL, ...OTHERS])
    await expectCalls(catalogs, ['hotel_booking', 'book_hotel', 'book a hotel', 'my hotel booking', "don't cancel my hotel booking", 'was my hotel booking cancelled', '预订酒店', '不要取消酒店预订'], false)
    await expectCalls(catalogs, ['cancel my hotel booking', 'hotel_booking_cancel', 'please cancel the hotel reservation', '取消酒店预订'], true)
  })

  it('tells opposites and directions apart', async () => {
    await expectCalls([[{ name: 'lights.on', description: 'Turn the lights on' }]], ['turn off the lights', 'turn the lights off', 'lights_off', '关灯'], false)
    await expectCalls([[{ name: 'stock.buy', description: 'Buy shares of a stock' }]], ['sell shares of a stock', 'sell_stock'], false)
    await expectCalls([[{ name: 'celsius_to_fahrenheit', description: 'Convert a temperature' }]], ['fahrenheit_to_celsius', 'convert 70 fahrenheit to celsius'], false)
    await expectCalls([[OTHERS[0]]], ['translate_zh_en', 'translate this Chinese text into English', 'translate English text into French'], false)
    await expectCalls([[OTHERS[0]]], ['translate this English text into Chinese', '把英文翻译成中文'], true)
  })

  it('gets every row of the tags set right', async () => {
    const { catalog, queries } = folderSet(new URL('tags/', SETS))
    const intents = intentsFor(catalog)
    for (const { text, expected } of queries) {
      const verdict = verdictOn(await intents.match(text))
      expect(verdict.action === 'call' ? verdict.capability : null, text).to.equal(expected)
    }
  })
})
